"""Point-in-time features of rows: each reads only earlier rows and earlier labels."""
