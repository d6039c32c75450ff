<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="3" failures="1" errors="0" time="0.006350065">
    <testsuite name="test/v.test.js" timestamp="2027-01-02T13:12:54.776Z" tests="3" failures="1" errors="0" skipped="1" time="0.006350065">
        <testcase classname="test/v.test.js" name="top" time="0.000547192">
        </testcase>
        <testcase classname="test/v.test.js" name="outer &gt; bad" time="0.004721279">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ test/v.test.js:3:49
            </failure>
        </testcase>
        <testcase classname="test/v.test.js" name="outer &gt; sk" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
