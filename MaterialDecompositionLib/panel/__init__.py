"""The Qt panel. Each section shows the settings and changes them; `panel` tells all of them when to look again."""
