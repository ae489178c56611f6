"""The dashboard and the exports: views written from the store."""
