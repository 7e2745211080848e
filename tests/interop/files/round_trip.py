"""Has Lamina load what NumPy and safetensors write, and checks what they read of Lamina's copy."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

try:
    import ml_dtypes
    import numpy as np
    import safetensors
    from safetensors.numpy import load_file, save_file
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(77)

WIDENED = {"i1": "i4", "i2": "i4", "u1": "i4", "u2": "i4", "u4": "i8", "u8": "i8"}
SHARED = ["?", "i4", "i8", "f2", "f4", "f8", "c8", *WIDENED]
SHAPES = [(), (0,), (3, 0, 2), (7,), (2, 3, 4), (33, 17)]


def sample(dtype: Any, shape: tuple[int, ...]) -> Any:
    """Values across the dtype's range, with its special ones first."""
    dtype, count = np.dtype(dtype), int(np.prod(shape))
    draw = np.random.default_rng(count)
    if dtype.kind == "b":
        return draw.integers(0, 2, shape).astype(dtype)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1)
        values = draw.integers(low, high, count + 2, dtype=dtype)
        values[:2] = high, low
    else:
        values = np.array([1.5, -0.0, np.inf, np.nan, *draw.normal(size=count)]).astype(dtype)
        if dtype.kind == "c":
            values.imag = draw.normal(size=values.size)
    return values[:count].reshape(shape)


def check(name: str, original: Any, same: Any, wide: Any) -> None:
    native = original.dtype.newbyteorder("=") if original.dtype.kind != "V" else original.dtype
    expected = original.astype(WIDENED.get(native.str[1:], native))
    assert (same.dtype, same.shape) == (expected.dtype, expected.shape), name
    assert same.tobytes() == expected.tobytes(), name
    np.testing.assert_array_equal(wide, original.astype(wide.dtype), err_msg=name, strict=True)


def check_npy(program: str, folder: Path) -> int:
    arrays: dict[str, Any] = {}
    for dtype, shape, order, ends in itertools.product([*SHARED, "c16"], SHAPES, "CF", "<>"):
        array = sample(dtype, shape).astype(ends + dtype, order=order)
        path = folder / f"{len(arrays)}.npy"
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + len(arrays) % 3, 0))
        arrays[str(path)] = array
    subprocess.run([program, *arrays], check=True)
    for name, array in arrays.items():
        check(
            f"{array.dtype} {array.shape}", array, np.load(name + ".same"), np.load(name + ".wide")
        )
    return len(arrays)


def check_safetensors(program: str, folder: Path) -> int:
    arrays = {
        f"{np.dtype(dtype)}.{shape}": sample(dtype, shape)
        for dtype, shape in itertools.product([*SHARED, ml_dtypes.bfloat16], SHAPES)
    }
    for name in ["", 'a "b"\\/\n\t\x01', "größe 重み 🙂"]:
        arrays[name] = sample("f4", (2,))
    path, empty = str(folder / "all.safetensors"), str(folder / "empty.safetensors")
    save_file(arrays, path, metadata={"format": "pt"})
    save_file({}, empty)
    subprocess.run([program, path, empty], check=True)
    same, wide = load_file(path + ".same"), load_file(path + ".wide")
    assert same.keys() == arrays.keys()
    for name, array in arrays.items():
        check(name, array, same[name], wide[name])
    assert load_file(empty + ".same") == {}

    with safetensors.safe_open(Path(__file__).parent / "tree-v1.safetensors", "np") as tree:
        assert tree.metadata()["title"] == 'run "7"\n größe'
        assert tree.get_tensor("layers.0.weight").tolist() == [[0, 1, 2], [3, 4, 5]]
    return len(arrays)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"{check_npy(sys.argv[1], Path(folder))} .npy files agree")
        print(f"{check_safetensors(sys.argv[1], Path(folder))} safetensors agree")


if __name__ == "__main__":
    main()
