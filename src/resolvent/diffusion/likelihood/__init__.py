"""The likelihood of a series, exactly seen or measured with error."""
