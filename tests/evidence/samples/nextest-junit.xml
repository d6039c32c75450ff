<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="2" failures="1" errors="0" uuid="31cb69b9-d923-45cf-afca-8097a07dcd2b" timestamp="2027-01-02T13:36:06.706+00:00" time="0.006">
    <testsuite name="demo" tests="2" disabled="0" errors="0" failures="1">
        <testcase name="tests::ok" classname="demo" timestamp="2027-01-02T13:36:06.706+00:00" time="0.004">
        </testcase>
        <testcase name="tests::bad" classname="demo" timestamp="2027-01-02T13:36:06.707+00:00" time="0.004">
            <failure message="thread &apos;tests::bad&apos; (20816) panicked at src/lib.rs:25:9" type="test failure with exit code 101">thread &apos;tests::bad&apos; (20816) panicked at src/lib.rs:25:9:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <system-out>
running 1 test
test tests::bad ... FAILED

failures:

failures:
    tests::bad

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 1 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;tests::bad&apos; (20816) panicked at src/lib.rs:25:9:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
</testsuites>
