"""The page's look, as Streamlit options. Neutral greys leave the colour to the pictures."""

CONFIG: dict[str, object] = {
    # Without the developer's menu, and its R and C keys. The theme selector stays.
    "client.toolbarMode": "viewer",
    "theme.font": "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif",
    "theme.baseFontSize": 15,
    "theme.baseRadius": "8px",
    "theme.paddingTop": "0.25rem",
    "theme.paddingBottom": "3rem",
    "theme.headingFontSizes": ["1.6rem", "1.25rem", "1.1rem", "1rem", "1rem", "1rem"],
    "theme.headingFontWeights": [600] * 6,
    "theme.light.primaryColor": "#2457d6",
    "theme.light.backgroundColor": "#fcfcfb",
    "theme.light.secondaryBackgroundColor": "#f0f0ee",
    "theme.light.textColor": "#1d1e20",
    "theme.light.borderColor": "#d9d9d6",
    "theme.dark.primaryColor": "#3d6fe8",
    "theme.dark.backgroundColor": "#151617",
    "theme.dark.secondaryBackgroundColor": "#222326",
    "theme.dark.textColor": "#ececea",
    "theme.dark.borderColor": "#3a3b3f",
}
