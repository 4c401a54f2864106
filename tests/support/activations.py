"""What a network computes on the way to its result, for comparing with the original code."""

from flax import nnx


def with_activations(function, network, *arguments):
    """`function(network, *arguments)`, and what the methods of the network's parts returned.

    Those are keyed by the method's path, such as `up.3.__call__`. Each entry has the results of all
    calls of that method, in order.
    """
    capturing = nnx.capture(function, nnx.Intermediate, method_outputs=nnx.Intermediate)
    result, captured = capturing(network, *arguments)
    by_path = {
        ".".join(str(part) for part in path): variable.get_value()
        for path, variable in nnx.to_flat_state(captured)
    }
    return result, by_path
