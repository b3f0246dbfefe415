"""The names of the files and folders that we add to a log directory."""

GRAPH = "tfprof_graph.pb"
RUN_META = "tfprof_run_meta.pb"
PROFILE = "profile.tfprof"
# Our own folder. TensorBoard follows one event file and shows one graph in each folder, so ours keep out of the user's.
OURS = "tfprof"
STATE = f"{OURS}/state.json"
INNER_PROFILE = f"{OURS}/latest"  # Stands in for PROFILE once the user has a file of that name.
STEPS = f"{OURS}/steps"
PARTS = f"{OURS}/parts"
TRACES = f"{OURS}/plugins/profile"
