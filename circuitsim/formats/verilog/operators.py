"""Verilog's operators on vectors of signals, lowest bit first. Operands come already sized."""

from collections.abc import Sequence
from functools import reduce

from circuitsim import limits
from circuitsim.logic import words
from circuitsim.logic.program import FALSE, TRUE, Program
from circuitsim.logic.words import Word

Bits = Sequence[int]


def number(bits: Bits, signed: bool) -> Word:
    if max(bits, default=FALSE) <= TRUE:
        value = sum(bit << place for place, bit in enumerate(bits))
        return words.constant(value - (bits[-1] << len(bits) if signed else 0))
    bits = list(bits)
    # Without the bits that only extend it, a product costs no more than its operands' own widths.
    while len(bits) > 1 and bits[-1] == (bits[-2] if signed else FALSE):
        bits.pop()
    return words.signed(bits) if signed else words.unsigned(bits)


def unary(program: Program, operator: str, bits: Bits) -> Bits | None:
    match operator:
        case "Plus":
            return bits
        case "Minus":
            return words.negate(program, number(bits, False)).resized(len(bits))
        case "BitwiseNot":
            return [bit ^ 1 for bit in bits]
        case "BitwiseAnd" | "BitwiseNand":
            return [program.all_of(bits) ^ (operator != "BitwiseAnd")]
        case "BitwiseOr" | "BitwiseNor" | "LogicalNot":
            return [program.any_of(bits) ^ (operator != "BitwiseOr")]
        case "BitwiseXor" | "BitwiseXnor":
            return [reduce(program.xor, bits) ^ (operator != "BitwiseXor")]
    return None


def binary(program: Program, operator: str, a: Bits, b: Bits, signs: tuple[bool, bool]) -> Bits | None:
    match operator:
        case "BinaryAnd":
            return list(map(program.and_, a, b))
        case "BinaryOr":
            return list(map(program.or_, a, b))
        case "BinaryXor" | "BinaryXnor":
            return [program.xor(x, y) ^ (operator == "BinaryXnor") for x, y in zip(a, b)]
        case "LogicalAnd":
            return [program.and_(program.any_of(a), program.any_of(b))]
        case "LogicalOr":
            return [program.or_(program.any_of(a), program.any_of(b))]
        case "Equality" | "CaseEquality" | "Inequality" | "CaseInequality":
            return [program.any_of(map(program.xor, a, b)) ^ operator.endswith("Equality")]
        case "LogicalShiftLeft" | "ArithmeticShiftLeft":
            return _shift_down(program, a[::-1], b, FALSE)[::-1]
        case "LogicalShiftRight" | "ArithmeticShiftRight":
            return _shift_down(program, a, b, a[-1] if signs[0] and operator[0] == "A" else FALSE)
        case "Power":
            return _power(program, number(a, signs[0]), number(b, signs[1]), len(a))
    return _arithmetic(program, operator, number(a, signs[0]), number(b, signs[1]), len(a))


def _arithmetic(program: Program, operator: str, x: Word, y: Word, width: int) -> Bits | None:
    match operator:
        case "Add":
            return words.add(program, x, y).resized(width)
        case "Subtract":
            return words.subtract(program, x, y).resized(width)
        case "Multiply":
            return words.multiply(program, x, y).resized(width)
        case "Divide" | "Mod":
            result = words.divide(program, x, y, floor=False)[operator == "Mod"].resized(width)
            by_zero = x.resized(width) if operator == "Mod" else [TRUE] * width
            defined = words.is_nonzero(program, y)
            return [program.mux(defined, low, high) for low, high in zip(by_zero, result)]
        case "LessThan" | "GreaterThanEqual":
            return [words.less(program, x, y) ^ (operator != "LessThan")]
        case "GreaterThan" | "LessThanEqual":
            return [words.less(program, y, x) ^ (operator != "GreaterThan")]
    return None


def _shift_down(program: Program, bits: Bits, amount: Bits, fill: int) -> Bits:
    word = words.signed([*bits, fill])
    return words.shift_right(program, word, number(amount, False)).resized(len(bits))


def _power(program: Program, base: Word, exponent: Word, width: int) -> Bits:
    result, start = words.constant(1), len(program)
    for bit in reversed(exponent.bits):
        squared = number(words.multiply(program, result, result).resized(width), False)
        factor = words.select(program, bit, words.constant(1), base)
        result = number(words.multiply(program, squared, factor).resized(width), False)
        limits.FORMULA_OPERATIONS.check(len(program) - start)
    # A negative power is 0, except of 1 and -1, where only the exponent's parity counts.
    unit = words.equal(program, words.absolute(program, base), words.constant(1))
    vanishes = program.and_(exponent.sign, unit ^ 1)
    return words.select(program, vanishes, result, words.constant(0)).resized(width)
