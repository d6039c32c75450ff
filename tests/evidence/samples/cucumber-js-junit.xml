<testsuite name="Cucumber" time="0.007" tests="5" skipped="0" failures="2" errors="0" timestamp="2027-01-02T13:15:57.244Z">
  <testcase classname="Adding up" name="[1] Two `numbers`, it's fine" time="0.001">
    </testcase>
  <testcase classname="Adding up" name="Many &lt;a&gt; - first - #1.1: Many 1" time="0">
    </testcase>
  <testcase classname="Adding up" name="Many &lt;a&gt; - first - #1.2: Many 2" time="0.001">
    <failure type="Error" message="x" />
  </testcase>
  <testcase classname="Adding up" name="some rule - Plain - #1.2" time="0">
    <failure type="Error" message="x" />
  </testcase>
  <testcase classname="Adding up" name="some rule - Plain - #1.1" time="0">
    </testcase>
</testsuite>
