"""The functions, by family. The registry imports every module here."""
