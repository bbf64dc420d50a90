"""From a scan or meshes to anatomy that is ready to plan on."""
