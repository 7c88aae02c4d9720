"""The views in the navigation. `cbir.ui.kit` says how to add one."""
