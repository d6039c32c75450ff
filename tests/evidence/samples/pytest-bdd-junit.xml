<testsuites name="pytest tests">
  <testsuite name="pytest" errors="0" failures="2" skipped="0" tests="5" time="0.016" timestamp="2027-01-02T13:36:05.755419+00:00">
    <testcase classname="test_b" name="test_two_numbers_its_fine" time="0.001" />
    <testcase classname="test_b" name="test_many_a[1-x y]" time="0.000" />
    <testcase classname="test_b" name="test_many_a[2-z]" time="0.001">
      <failure message="AssertionError: assert '2' == '1'&#10;  &#10;  - 1&#10;  + 2" />
    </testcase>
    <testcase classname="test_b" name="test_plain[1]" time="0.000" />
    <testcase classname="test_b" name="test_plain[2]" time="0.000">
      <failure message="AssertionError: assert '2' == '1'&#10;  &#10;  - 1&#10;  + 2" />
    </testcase>
  </testsuite>
</testsuites>
