"""The HTTP side of the app: what is served, who may reach it, sign-in and downloads."""
