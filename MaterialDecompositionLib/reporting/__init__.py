"""Pictures, charts and HTML pages, drawn with nothing that Slicer lacks."""
