"""What the slices share: results, the door for data, smoothing, bands, pages and archives."""
