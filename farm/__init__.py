"""A test farm for OpenVINO on Intel hardware. The Python modules are private: use the command or the API."""
