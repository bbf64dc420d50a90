"""Values on a regular lattice, and the ways between it and a surface."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points


@dataclass(frozen=True, eq=False)
class Volume:
    """`values[k, j, i]` lies at `mm_from_index @ (i, j, k, 1)`."""

    values: np.ndarray
    mm_from_index: np.ndarray

    @staticmethod
    def around(points: np.ndarray, spacing: float, margin: float) -> Volume:
        """An empty mask that holds the points."""
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        shape = np.ceil((high - low) / spacing).astype(int) + 1
        return Volume(np.zeros(shape[::-1], bool), affine(np.eye(3) * spacing, low))

    @property
    def spacing(self) -> np.ndarray:
        """Millimetres along each axis of `values`."""
        return np.linalg.norm(self.mm_from_index[:3, :3], axis=0)[::-1]

    def holding(self, values: np.ndarray) -> Volume:
        return Volume(values, self.mm_from_index)

    def transformed(self, matrix: np.ndarray) -> Volume:
        return Volume(self.values, matrix @ self.mm_from_index)

    def indices_of(self, points: np.ndarray) -> np.ndarray:
        """Fractional (k, j, i) rows."""
        return transform_points(np.linalg.inv(self.mm_from_index), points)[..., ::-1]

    def points_of(self, mask: np.ndarray) -> np.ndarray:
        """Positions of the true voxels, in the order of `values[mask]`."""
        return transform_points(self.mm_from_index, np.argwhere(mask)[:, ::-1])

    def at(self, points: np.ndarray, outside: float = 0.0) -> np.ndarray:
        indices = np.moveaxis(self.indices_of(points), -1, 0)
        return ndimage.map_coordinates(self.values, indices, np.float32, order=1, cval=outside)

    def resampled(self, lattice: Volume, outside: float = 0.0) -> Volume:
        """These values, as floats, on another lattice."""
        order = [2, 1, 0, 3]
        matrix = (np.linalg.inv(self.mm_from_index) @ lattice.mm_from_index)[np.ix_(order, order)]
        shape = lattice.values.shape
        return lattice.holding(ndimage.affine_transform(self.values, matrix, 0, shape, np.float32, 1, cval=outside))

    def sliced(self, corner: np.ndarray, steps: np.ndarray, shape: tuple[int, int], outside: float) -> np.ndarray:
        """A flat picture from `corner`, whose pixels lie `steps` (2, 3) apart to the right and down.

        It is several times faster than `at`.
        """
        from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
        from vtkmodules.vtkCommonDataModel import vtkImageData
        from vtkmodules.vtkImagingCore import vtkImageReslice

        image, reslice = vtkImageData(), vtkImageReslice()
        image.SetDimensions(*self.values.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(self.values.reshape(-1)))
        axes = np.linalg.inv(self.mm_from_index) @ affine(np.c_[steps.T, np.cross(*steps)], corner)
        reslice.SetInputData(image)
        reslice.SetResliceAxesDirectionCosines(*axes[:3, :3].T.ravel())
        reslice.SetResliceAxesOrigin(*axes[:3, 3])
        reslice.SetOutputOrigin(0, 0, 0)
        reslice.SetOutputSpacing(1, 1, 1)
        reslice.SetOutputExtent(0, shape[1] - 1, 0, shape[0] - 1, 0, 0)
        reslice.SetInterpolationModeToLinear()
        reslice.SetBackgroundLevel(outside)
        reslice.Update()
        return vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(shape)

    def box_around(self, points: np.ndarray, margin: float | np.ndarray) -> tuple[slice, ...]:
        indices = self.indices_of(points)
        low = np.clip(np.floor(indices.min(axis=0) - margin / self.spacing), 0, self.values.shape)
        high = np.clip(np.ceil(indices.max(axis=0) + margin / self.spacing) + 1, 0, self.values.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def cropped(self, box: tuple[slice, ...]) -> Volume:
        corner = [axis.start for axis in box[::-1]]
        return Volume(self.values[box], self.mm_from_index @ affine(np.eye(3), corner))

    def padded(self, value: float) -> Volume:
        """With one more voxel on every side, so that contours close."""
        shifted = self.mm_from_index @ affine(np.eye(3), (-1, -1, -1))
        return Volume(np.pad(self.values, 1, constant_values=value), shifted)

    def blurred(self, sigma_mm: float) -> Volume:
        sigma = sigma_mm / self.spacing
        return self.holding(ndimage.gaussian_filter(self.values, sigma, output=np.float32, truncate=3, mode="nearest"))

    def inside(self, closed: Surface) -> np.ndarray:
        """Mask of the voxels that a closed surface encloses."""
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

        mask = np.zeros(self.values.shape, bool)
        box = self.box_around(closed.vertices, 0)
        part = self.cropped(box)
        if part.values.size == 0:
            return mask
        stencil = vtkPolyDataToImageStencil()
        stencil.SetInputData(closed.transformed(np.linalg.inv(part.mm_from_index)).to_pyvista())
        depth, height, width = part.values.shape
        stencil.SetOutputWholeExtent(0, width - 1, 0, height - 1, 0, depth - 1)
        image = vtkImageStencilToImage()
        image.SetInputConnection(stencil.GetOutputPort())
        image.SetOutputScalarTypeToUnsignedChar()
        image.Update()
        mask[box] = vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(part.values.shape)
        return mask

    def contour(self, level: float) -> Surface:
        """The surface round the values above `level`; open where it meets the lattice's edge."""
        import pyvista as pv
        from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

        field = self.values.astype(np.float32) - np.float32(level)
        # A value at the level would put several vertices in one place, and the mesh would not survive welding.
        floor = np.float32(max(float(np.abs(field).max()), 1e-6) * 2e-3)
        field = np.copysign(np.maximum(np.abs(field), floor), field)
        image = pv.ImageData(dimensions=field.shape[::-1])
        image.point_data["field"] = field.ravel()
        edges = vtkFlyingEdges3D()
        edges.SetInputData(image)
        edges.SetValue(0, 0.0)
        edges.ComputeNormalsOff()
        edges.ComputeScalarsOff()
        edges.Update()
        return Surface.from_pyvista(pv.wrap(edges.GetOutput())).transformed(self.mm_from_index)


def surface_of_mask(lattice: Volume, mask: np.ndarray, smoothing_voxels: float = 0.8) -> Surface:
    """The closed surface of a mask, without its voxel steps."""
    blurred = lattice.holding(mask.astype(np.float32)).blurred(smoothing_voxels * lattice.spacing.min())
    return blurred.padded(0).contour(0.48)


def largest_part(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    return labels == 1 + np.bincount(labels[mask])[1:].argmax() if count else mask


def without_cavities(mask: np.ndarray) -> np.ndarray:
    return ~largest_part(~np.pad(mask, 1))[1:-1, 1:-1, 1:-1]
