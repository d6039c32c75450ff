<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "https://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage branch-rate="0" branches-covered="0" branches-valid="0" complexity="0" line-rate="0.8125" lines-covered="13" lines-valid="16" timestamp="1798896966" version="2.0.3">
    <sources>
        <source>/checkout</source>
    </sources>
    <packages>
        <package line-rate="0.8125" branch-rate="0" name="src" complexity="0">
            <classes>
                <class branch-rate="0" complexity="0" filename="src/lib.rs" line-rate="0.8125" name="src.lib.rs">
                    <methods>
                        <method name="demo::same::&lt;&amp;str&gt;" signature="" complexity="0" line-rate="1" branch-rate="1">
                            <lines>
                                <line hits="1" number="9" branch="false"/>
                            </lines>
                        </method>
                        <method name="demo::same::&lt;i32&gt;" signature="" complexity="0" line-rate="1" branch-rate="1">
                            <lines>
                                <line hits="1" number="9" branch="false"/>
                            </lines>
                        </method>
                        <method name="demo::sign" signature="" complexity="0" line-rate="1" branch-rate="1">
                            <lines>
                                <line hits="1" number="1" branch="false"/>
                            </lines>
                        </method>
                        <method name="demo::unused" signature="" complexity="0" line-rate="0" branch-rate="0">
                            <lines>
                                <line hits="0" number="13" branch="false"/>
                            </lines>
                        </method>
                        <method name="demo::tests::ok" signature="" complexity="0" line-rate="1" branch-rate="1">
                            <lines>
                                <line hits="1" number="18" branch="false"/>
                            </lines>
                        </method>
                        <method name="demo::tests::bad" signature="" complexity="0" line-rate="1" branch-rate="1">
                            <lines>
                                <line hits="1" number="24" branch="false"/>
                            </lines>
                        </method>
                    </methods>
                    <lines>
                        <line branch="false" hits="1" number="1"/>
                        <line branch="false" hits="1" number="2"/>
                        <line branch="false" hits="1" number="3"/>
                        <line branch="false" hits="0" number="5"/>
                        <line branch="false" hits="1" number="7"/>
                        <line branch="false" hits="2" number="9"/>
                        <line branch="false" hits="2" number="10"/>
                        <line branch="false" hits="2" number="11"/>
                        <line branch="false" hits="0" number="13"/>
                        <line branch="false" hits="1" number="18"/>
                        <line branch="false" hits="1" number="19"/>
                        <line branch="false" hits="1" number="20"/>
                        <line branch="false" hits="1" number="21"/>
                        <line branch="false" hits="1" number="24"/>
                        <line branch="false" hits="1" number="25"/>
                        <line branch="false" hits="0" number="26"/>
                    </lines>
                </class>
            </classes>
        </package>
    </packages>
</coverage>
