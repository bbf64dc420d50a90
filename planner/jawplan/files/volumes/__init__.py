"""The one-file scan formats.

SimpleITK reads none of them here: it fills a cut-off NIfTI or a corrupt MetaImage with zeros, ignores a NIfTI's shear,
defaults a missing spacing to 1 mm, and takes the voxels of `a.nii.gz` from an `a.nii` beside it.
"""
