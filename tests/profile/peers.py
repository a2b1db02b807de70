"""What pycubexr, VTK and meshio make of profiles and meshes, for the tests and the benchmark.

Each command imports only its own library, so that the benchmark times no other.
"""

import collections
import csv
import itertools
import json
import sys


def summed_metrics(cube):
    """Each stored metric whose values add up, with those values."""
    from pycubexr.utils.exceptions import MissingMetricError

    for metric in cube.all_metrics():
        try:
            if metric.data_type not in ("MINDOUBLE", "MAXDOUBLE"):
                yield metric.name, cube.get_metric_values(metric, cache=False)
        except MissingMetricError:
            continue


def call_paths(nodes, prefix=""):
    for node in nodes:
        yield prefix + node.region.name, node
        yield from call_paths(node.get_children(), f"{prefix}{node.region.name}/")


def cube(path):
    """Prints the views as `trace-profile --views` does. Every rank has as many threads."""
    import pycubexr

    views = collections.defaultdict(float)
    with pycubexr.CubexParser(path) as profile:
        ranks = sum(int(location.rank) == 0 for location in profile.get_locations())
        for name, values in summed_metrics(profile):
            for call_path, node in call_paths(profile.get_root_cnodes()):
                total = values.cnode_values(node, convert_to_inclusive=True)
                own = values.cnode_values(node, convert_to_exclusive=True)
                views[name, call_path] += (total + 1j * own).reshape(ranks, -1).sum(axis=1)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["metric", "path", "rank", "total", "self"])
    for key, values in views.items():
        if values.any():
            out.writerows([*key, rank, v.real, v.imag] for rank, v in enumerate(values.tolist()))


def suggest(path):
    """Prints how many views vary, of a profile that has one thread to a rank."""
    import pycubexr

    with pycubexr.CubexParser(path) as profile:
        nodes = [node for _, node in call_paths(profile.get_root_cnodes())]
        rows = (
            values.cnode_values(node, convert_to_inclusive=True)
            for _, values in summed_metrics(profile)
            for node in nodes
        )
        print(sum(row.any() and row.std() >= 0.01 * row.mean() for row in rows))


def through(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def with_ranks(data):
    """Gives the first third of the cells to rank 0, and adds arrays that a reader must pass."""
    import numpy
    from vtkmodules.util.numpy_support import numpy_to_vtk

    cells, points = data.GetNumberOfCells(), data.GetNumberOfPoints()
    arrays = [numpy.ones((points, 3)), numpy.ones((cells, 3)), numpy.arange(cells) >= cells // 3]
    flow, drift, ranks = (numpy_to_vtk(array.astype("f4"), deep=True) for array in arrays)
    for array, name in [(flow, "flow"), (drift, "the drift"), (ranks, "rank")]:
        array.SetName(name)
        array.GetRange(-1)  # It is then written with metadata.
    data.GetPointData().SetVectors(flow)
    data.GetCellData().AddArray(drift)
    data.GetCellData().SetScalars(ranks)
    return data


def meshes():
    """Writes meshes of two ranks in many forms, and prints their sizes by VTK."""
    import meshio
    import vtk

    sizes = {}

    def part(data, rank):
        choose = vtk.vtkThreshold()
        choose.SetLowerThreshold(rank)
        choose.SetUpperThreshold(rank)
        choose.SetInputArrayToProcess(0, 0, 0, vtk.vtkDataObject.FIELD_ASSOCIATION_CELLS, "rank")
        return through(choose, data)

    def surface(data):
        return through(vtk.vtkTriangleFilter(), through(vtk.vtkDataSetSurfaceFilter(), data))

    def measure(data):
        parts, areas = [part(data, 0), part(data, 1)], []
        for one in parts:
            mass = vtk.vtkMassProperties()
            mass.SetInputData(surface(one))
            areas.append(mass.GetSurfaceArea())
        return [[one.GetNumberOfCells() for one in parts], areas]

    def write(writer, data, name, **settings):
        for key, value in settings.items():
            getattr(writer, "Set" + key)(value)
        writer.SetInputData(data)
        writer.SetFileName(name)
        writer.Write()
        return name

    def block(kind):
        source = vtk.vtkCellTypeSource()
        source.SetCellType(kind)
        source.SetBlocksDimensions(3, 2, 2)
        source.Update()
        return with_ranks(source.GetOutput())

    for kind in [5, 9, 10, 12, 13, 14, 22, 23, 24, 25, 26]:
        sizes[write(vtk.vtkXMLUnstructuredGridWriter(), block(kind), f"kind{kind}.vtu")] = measure(block(kind))
    grid = block(vtk.VTK_TETRA)
    forms = [(0, 0), (1, 0), (2, 0), (2, 1)]
    for at, ((mode, encode), packer, wide) in enumerate(itertools.product(forms, [0, 1], [0, 1])):
        settings = {"DataMode": mode, "EncodeAppendedData": encode, "CompressorType": packer, "BlockSize": 256}
        settings |= {"HeaderType": 32 << wide, "ByteOrder": wide}
        sizes[write(vtk.vtkXMLUnstructuredGridWriter(), grid, f"form{at}.vtu", **settings)] = measure(grid)

    sphere, image = vtk.vtkSphereSource(), vtk.vtkImageData()
    sphere.Update()
    ball = with_ranks(sphere.GetOutput())
    image.SetDimensions(4, 3, 3)
    image.SetSpacing(1, 2, 3)
    structured = through(vtk.vtkImageDataToPointSet(), with_ranks(image))
    for at, (data, kind, version) in enumerate(itertools.product([grid, ball, image, structured], [1, 2], [42, 51])):
        sizes[write(vtk.vtkDataSetWriter(), data, f"old{at}.vtk", FileType=kind, FileVersion=version)] = measure(data)

    for rank in [0, 1]:
        piece = part(ball, rank)
        piece.GetCellData().RemoveArray("rank")
        write(vtk.vtkXMLUnstructuredGridWriter(), piece, f"piece_{rank}.vtu")
        write(vtk.vtkSTLWriter(), surface(piece), f"binary{rank}.stl", FileType=2)
        write(vtk.vtkSTLWriter(), surface(piece), f"text{rank}.stl", FileType=1)
        write(vtk.vtkOBJWriter(), surface(piece), f"wave{rank}.obj")
    with open("all.pvtu", "w") as out:
        pieces = '<Piece Source="piece_0.vtu"/><Piece Source="piece_1.vtu"/>'
        out.write(f'<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid>{pieces}</PUnstructuredGrid></VTKFile>')
    sizes |= dict.fromkeys(["all.pvtu", "binary?.stl", "text?.stl", "wave?.obj"], measure(ball))

    copy = meshio.read("form0.vtu")
    del copy.cell_data["the drift"]
    for name, binary in itertools.product(["meshio.vtu", "meshio.vtk"], [False, True]):
        copy.write(f"{binary}{name}", binary=binary)
        sizes[f"{binary}{name}"] = measure(grid)
    print(json.dumps(sizes))


def severities(path):
    """Prints each cell's volume by VTK, and its rank and severities, on which meshio agrees."""
    import meshio
    import vtk
    from vtkmodules.util.numpy_support import vtk_to_numpy

    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(path)
    reader.Update()
    cells = through(vtk.vtkCellSizeFilter(), reader.GetOutput()).GetCellData()
    names = ["Volume", "rank", "severity", "severity_per_area"]
    arrays = [vtk_to_numpy(cells.GetArray(name)).tolist() for name in names]
    assert meshio.read(path).cell_data["severity"][0].tolist() == arrays[2]
    print(json.dumps(arrays))


if __name__ == "__main__":
    {"cube": cube, "suggest": suggest, "meshes": meshes, "severities": severities}[sys.argv[1]](*sys.argv[2:])
