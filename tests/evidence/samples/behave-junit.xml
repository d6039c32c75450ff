<testsuite name="a.Adding up" tests="5" errors="0" failures="2" skipped="0" time="0.000135" timestamp="2027-01-02T13:15:51.084108">
  <testcase classname="a.Adding up" name="[1] Two `numbers`, it's fine" status="passed" time="4.4e-05" />
  <testcase classname="a.Adding up" name="Many 1 -- @1.1 first" status="passed" time="3.7e-05" />
  <testcase classname="a.Adding up" name="Many 2 -- @1.2 first" status="failed" time="5.4e-05">
    <failure type="AssertionError" message="" />
  </testcase>
  <testcase classname="a.Adding up" name="Plain -- @1.1 " status="passed" time="4.1e-05" />
  <testcase classname="a.Adding up" name="Plain -- @1.2 " status="failed" time="4.4e-05">
    <failure type="AssertionError" message="" />
  </testcase>
</testsuite>
