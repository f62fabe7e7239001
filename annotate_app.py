"""The Streamlit entry: `streamlit run annotate_app.py`."""

import streamlit as st

from judgedrift.web.app import MIDDLEWARE, ROUTES
from judgedrift.web.shell.main import show_app

# Streamlit looks for this very assignment; without it the routes silently vanish.
app = st.App(show_app, routes=ROUTES, middleware=MIDDLEWARE)
