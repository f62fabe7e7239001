"""Parts that several pages draw. Users' text reaches a page only through these."""
