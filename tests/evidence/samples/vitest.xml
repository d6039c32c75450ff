<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage lines-valid="4" lines-covered="2" line-rate="0.5" branches-valid="4" branches-covered="1" branch-rate="0.25" timestamp="1798895708723" complexity="0" version="0.1">
  <sources>
    <source>/checkout</source>
  </sources>
  <packages>
    <package name="main" line-rate="0.5" branch-rate="0.25">
      <classes>
        <class name="m.js" filename="src/m.js" line-rate="0.5" branch-rate="0.25">
          <methods>
            <method name="f" hits="1" signature="()V">
              <lines>
                <line number="1" hits="1"/>
              </lines>
            </method>
            <method name="g" hits="0" signature="()V">
              <lines>
                <line number="7" hits="0"/>
              </lines>
            </method>
          </methods>
          <lines>
            <line number="2" hits="1" branch="true" condition-coverage="50% (1/2)"/>
            <line number="3" hits="1" branch="false"/>
            <line number="5" hits="0" branch="true" condition-coverage="0% (0/2)"/>
            <line number="8" hits="0" branch="false"/>
          </lines>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
