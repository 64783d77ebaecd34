<?xml version="1.0"?>
<net name="Model50" version="11">
	<layers>
		<layer id="0" name="a" type="Parameter" version="opset1">
			<data shape="16" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="a">
					<dim>16</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="b" type="Parameter" version="opset1">
			<data shape="16" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="b">
					<dim>16</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="Divide_341" type="Divide" version="opset1">
			<data auto_broadcast="numpy" m_pythondiv="true" />
			<input>
				<port id="0" precision="I32">
					<dim>16</dim>
				</port>
				<port id="1" precision="I32">
					<dim>16</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32" names="Result_342">
					<dim>16</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="Result_342" type="Result" version="opset1" output_names="Result_342">
			<input>
				<port id="0" precision="I32">
					<dim>16</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
		<edge from-layer="2" from-port="2" to-layer="3" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
