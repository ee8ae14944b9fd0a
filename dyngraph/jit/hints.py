"""What LLVM cannot know about our helpers, as marks on their instructions."""

from typing import Any

from llvmlite import ir


def mark_access(instruction: Any, kind: str) -> None:
    """Loads and stores of different kinds never overlap. So a struct's field is not read again after every store."""
    module = instruction.module
    own = module.add_metadata([kind, module.add_metadata(["dyngraph"]), ir.IntType(64)(0)])
    instruction.set_metadata("tbaa", module.add_metadata([own, own, ir.IntType(64)(0)]))


def add_hints(module: Any) -> None:
    for function in module.functions:
        passed = set()
        for block in function.blocks:
            passed.add(block)
            for instruction in block.instructions:
                if isinstance(instruction, ir.LoadInstr | ir.StoreInstr) and "tbaa" not in instruction.metadata:
                    value = instruction if isinstance(instruction, ir.LoadInstr) else instruction.operands[0]
                    if isinstance(value.type, ir.IntType):
                        mark_access(instruction, "an item")
                elif isinstance(instruction, ir.Branch) and instruction.operands[0] in passed:
                    _keep_rolled(instruction)


def _keep_rolled(back_edge: Any) -> None:
    """Our loops are mostly short. Unrolled, each would have two unpredictable exits instead of one."""
    module = back_edge.module
    option = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, option
    back_edge.set_metadata("llvm.loop", loop)
