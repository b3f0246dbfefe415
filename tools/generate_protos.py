"""Compiles protos/ into the package. With --check, fails if the committed code is out of date."""

import re
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc
from tensorboard.compat.proto import meta_graph_pb2

ROOT = Path(__file__).parent.parent
PACKAGE = "tfprof_logger/schemas"
# Current protoc output refuses older runtimes, although all that it calls is there from 3.20 on.
VERSION_CHECK = re.compile(
    r"^(from google.protobuf import runtime_version.*|# Protobuf Python Version.*"
    r"|_runtime_version.Validate[^)]*\))\n",
    re.MULTILINE,
)


def tensorboard_schemas() -> bytes:
    """TensorBoard's package has compiled schemas only, so protoc imports them as descriptors."""
    files, pending = {}, [meta_graph_pb2.DESCRIPTOR]
    while pending:
        file = pending.pop()
        files[file.name] = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        pending += file.dependencies
    return descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString()


def compiled() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "imports").write_bytes(tensorboard_schemas())
        arguments = [
            f"-I{PACKAGE}={ROOT / 'protos'}",
            f"--descriptor_set_in={scratch}/imports",
            f"--python_out={scratch}",
            f"--pyi_out={scratch}",
            *(f"{PACKAGE}/{schema.name}" for schema in sorted((ROOT / "protos").glob("*.proto"))),
        ]
        if protoc.main(["protoc", *arguments]):
            sys.exit("protoc failed")
        return {file.name: VERSION_CHECK.sub("", file.read_text()) for file in Path(scratch, PACKAGE).iterdir()}


def schema_of(code: str) -> list[str]:
    """The part of a generated file that does not vary with protoc's version."""
    return re.findall(r"AddSerializedFile.*", code)


for name, code in compiled().items():
    target = ROOT / PACKAGE / name
    if "--check" not in sys.argv:
        target.write_text(code)
    elif not target.exists() or schema_of(target.read_text()) != schema_of(code):
        sys.exit(f"{name} is out of date: run `make generate`")
