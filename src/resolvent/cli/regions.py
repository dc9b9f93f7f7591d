"""The region of each series, for `--regions`. A folder of fits remembers them."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..batch.result import Batch
from ..core.errors import DataError
from ..core.output import whole_file
from .selection import Selection

_FILE = "regions.json"


@dataclass(frozen=True, eq=False)
class Regions:
    """The column that names them, if any, and each key's latest."""

    column: str | None = None
    of_key: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def saved(cls, folder: Path, column: str | None) -> Self:
        """Those in `folder`, unless another `column` is named."""
        if not (file := folder / _FILE).exists():
            return cls(column)
        try:
            found = cls(**json.loads(file.read_bytes()))
        except (TypeError, ValueError) as error:
            raise DataError(f"{file} is damaged. Delete it, and give --regions again.") from error
        is_same = (column or str(found.column)).casefold() == str(found.column).casefold()
        return found if is_same else cls(column)

    def save(self, folder: Path) -> None:
        content = json.dumps(
            {"column": self.column, "of_key": self.of_key}, sort_keys=True
        ).encode()
        file = folder / _FILE
        if self.column and not (file.exists() and file.read_bytes() == content):
            with whole_file(file) as stream:
                stream.write(content)

    def set_aside(self, selection: Selection) -> Selection:
        """The selection in which the column is no series, even if it holds numbers."""
        if (name := self._found(selection)) is None:
            return selection
        values = [one for one in selection.values if one != name]
        return replace(selection, values=values, regions=name)

    def with_rows(self, selection: Selection) -> Self:
        """With the region that each series has in its last row that names one."""
        if (name := self._found(selection)) is None:
            return self
        latest = (
            selection.table.frame.groupby(str(selection.by), observed=True)[name].last().dropna()
        )
        texts = {str(key): str(one).removesuffix(".0") for key, one in latest.items()}
        return replace(self, of_key={**self.of_key, **texts})

    def sums(
        self, fits: Batch, steps: int | None = None, quantiles: Sequence[float] | None = None
    ) -> tuple[dict[Hashable, Any], dict[Hashable, str]]:
        """Each region's sum, under a key such as `zone=North`; and why any has none."""
        members = defaultdict(list)
        for key in dict.fromkeys([*fits, *fits.failures]):
            if (region := self.of_key.get(str(key))) is not None:
                members[f"{self.column}={region}"].append(key)
        sums: dict[Hashable, Any] = {}
        failures: dict[Hashable, str] = {}
        for name, keys in sorted(members.items()):
            try:
                total = fits.sum(keys)
                if hasattr(total, "ahead"):
                    total = total.ahead(steps, quantiles=quantiles)
                    total.forecast(total.steps)  # so that it fails here, if at all
                sums[name] = total
            except DataError as error:
                failures[name] = str(error)
        return sums, failures

    def _found(self, selection: Selection) -> str | None:
        if self.column is None:
            return None
        names = [str(name).casefold() for name in selection.table.frame]
        if self.of_key and self.column.casefold() not in names:
            return None
        return selection.table.find(self.column, "regions")
