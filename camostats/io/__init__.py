"""Reading and writing graphs and tables: one module per format."""
