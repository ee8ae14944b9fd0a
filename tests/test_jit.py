import numba

from dyngraph.jit import hot, tiny


def test_only_tiny_helpers_are_always_inlined():
    """Whoever calls a helper first must not decide that, or the time to compile depends on what the cache holds."""

    @hot
    def inner(x):
        return x + 1

    @tiny
    def outer(x):
        return 2 * inner(x)

    assert numba.njit(lambda x: outer(x))(3) == 8
    for helper, is_inlined in ((outer, True), (inner, False)):
        (compiled,) = helper.overloads.values()
        function = compiled.library.get_function(compiled.fndesc.mangled_name)
        assert (b"alwaysinline" in b" ".join(function.attributes)) is is_inlined
