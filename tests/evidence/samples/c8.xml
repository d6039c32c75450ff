<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage lines-valid="9" lines-covered="7" line-rate="0.7777" branches-valid="4" branches-covered="2" branch-rate="0.5" timestamp="1798895707672" complexity="0" version="0.1">
  <sources>
    <source>/checkout</source>
  </sources>
  <packages>
    <package name="main" line-rate="0.7777" branch-rate="0.5">
      <classes>
        <class name="m.js" filename="src/m.js" line-rate="0.7777" branch-rate="0.5">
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
            <line number="1" hits="1" branch="true" condition-coverage="100% (2/2)"/>
            <line number="2" hits="1" branch="false"/>
            <line number="3" hits="1" branch="false"/>
            <line number="4" hits="1" branch="false"/>
            <line number="5" hits="1" branch="true" condition-coverage="0% (0/2)"/>
            <line number="6" hits="1" branch="false"/>
            <line number="7" hits="1" branch="false"/>
            <line number="8" hits="0" branch="false"/>
            <line number="9" hits="0" branch="false"/>
          </lines>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
