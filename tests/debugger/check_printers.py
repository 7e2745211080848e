"""Runs inside gdb: at each call of `prints` in cases.cpp, compares what gdb prints with `text`."""

import re

import gdb


def main() -> None:
    gdb.Breakpoint("stop_for_gdb").silent = True
    gdb.execute("run")
    count = wrong = 0
    while gdb.selected_inferior().pid:
        gdb.execute("up-silently")
        printed = gdb.execute("output value", to_string=True)
        printed = re.sub(r"^\(.* &\) @0x\w+: ", "", printed)  # gdb's prefix to a struct's reference
        expected = gdb.parse_and_eval("text").string()
        count += 1
        if printed != expected:
            wrong += 1
            line = gdb.selected_frame().older().find_sal().line
            print(f"cases.cpp:{line}:\n  printed  {printed}\n  expected {expected}")
        gdb.execute("continue")
    if gdb.convenience_variable("_exitcode") != 0:
        print("The program failed")
    elif wrong:
        print(f"{wrong} of {count} values print wrongly")
    else:
        print(f"All {count} values print as they should")


main()
