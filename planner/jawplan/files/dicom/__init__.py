"""From a folder, zip or file of DICOM to one volume: sources, headers, series, pixels, decoder, volume."""
