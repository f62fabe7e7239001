"""What surrounds every page: who is here, in which study, and the navigation.

Streamlit puts the folder of `main.py` on `sys.path`, so no module here may share a library's name.
"""
