driver_cores: 4
