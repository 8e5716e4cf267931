def test_sum():
    assert_eq((sum([]), sum(range(5)), sum([1, 0.5]), sum([1 << 70, 1], start = 1)), (0, 10, 1.5, (1 << 70) + 2))
    assert_eq(sum([x > 1 for x in [1, 2, 3]]), 2)
    assert_eq((sum([[1], [2]], [0]), sum([(1,), (2,)], ())), ([0, 1, 2], (1, 2)))
    assert_eq(sum([time.hour, time.minute], 0 * time.second), 61 * time.minute)
    assert_fails(lambda: sum(["a"], ""), '"".join')
    assert_fails(lambda: sum([[1]]), "sum(items, [])")
    assert_fails(lambda: sum([(1,)], []), "can't add tuple to list")
    assert_fails(lambda: sum([None]), "int + NoneType")

def test_round():
    assert_eq([round(x) for x in [0.5, 1.5, 2.5, -2.5, 7, 1e20]], [0, 2, 2, -2, 7, 100000000000000000000])
    assert_eq([round(2.675, 2), round(0.125, 2), round(-0.04, 1), round(1234.5, -2), round(2.5, 0)], [2.67, 0.12, -0.0, 1200.0, 2.0])
    assert_eq([round(25, -1), round(-35, -1), round(5, 2), round(999, -2000000000), round(0.1, 2000000000)], [20, -40, 5, 0, 0.1])
    assert_eq((round(number = 1.5, ndigits = None), round(math.inf, 1)), (2, math.inf))
    assert_fails(lambda: round(math.nan), "NaN")
    assert_fails(lambda: round("1"), "got string, expected int or float")

def test_fixed():
    assert_eq([math.fixed(x, 2) for x in [2.5, 2.675, -1, 1e21, math.inf, -math.inf, math.nan]], ["2.50", "2.67", "-1.00", "1000000000000000000000.00", "inf", "-inf", "nan"])
    assert_eq((math.fixed(2.5, places = 0), math.fixed((1 << 64) + 1, 1)), ("2", "18446744073709551617.0"))
    assert_fails(lambda: math.fixed(1, -1), "for parameter places: got -1")

def test_functions():
    assert_eq((math.ceil(1.2), math.floor(-1.2), math.trunc(-1.7), math.round(2.5), math.floor(1 << 70)), (2, -2, -1, 3.0, 1 << 70))
    assert_eq((math.sqrt(9), math.pow(2, 10), math.log2(8), math.log(8, 2), math.log(math.e)), (3.0, 1024.0, 3.0, 3.0, 1.0))
    assert_eq([int(math.log10(int("1" + "0" * n))) for n in range(30)], list(range(30)))
    assert_eq((math.degrees(math.pi), math.radians(360), math.hypot(3, 4), math.fmod(-7, 3)), (180.0, math.tau, 5.0, -1.0))
    assert_eq((math.gcd(), math.gcd(12, -18, 9), math.lcm(4, -6), math.lcm(0, 0), math.isqrt(17), math.factorial(0), math.factorial(5)), (0, 3, 12, 0, 4, 1, 120))
    assert_eq((math.prod([2, 3], start = 2), math.fsum([0.1] * 10), math.fsum([1e100, 1, -1e100]), math.fsum([math.inf, 1])), (12, 1.0, 1.0, math.inf))
    assert_eq((math.isnan(math.nan), math.isinf(-math.inf), math.isfinite(1), math.exp(math.inf)), (True, True, True, math.inf))
    assert_eq([math.isclose(0.1 + 0.2, 0.3), math.isclose(0, 1e-12), math.isclose(0, 1e-12, abs_tol = 1e-9), math.isclose(math.inf, 1)], [True, False, True, False])
    assert_fails(lambda: math.sqrt(-1), "math.sqrt: no finite result for -1")
    assert_fails(lambda: math.log(2, 1), "no finite result for 2 and 1")
    assert_fails(lambda: math.gcd(1.5), "got float, expected int")
    assert_fails(lambda: math.isqrt(-1), "expected 0 or more")
