"""The Import page: uploading files, editing their mapping, collecting, and past imports."""
