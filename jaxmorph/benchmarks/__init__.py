"""Times networks on the devices that are present, or estimates them for H100s that are not."""
