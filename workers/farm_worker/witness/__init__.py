"""The C source of the library that every process of an attempt loads, and its build."""
