"""The methods that COFRAUD is compared with."""
