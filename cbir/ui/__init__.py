"""The page: a Streamlit app whose picture grids are plain JavaScript."""
