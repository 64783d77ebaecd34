<?xml version="1.0"?>
<net name="Model48" version="11">
	<layers>
		<layer id="0" name="x" type="Parameter" version="opset1">
			<data shape="10,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="idx" type="Parameter" version="opset1">
			<data shape="10,4" element_type="i64" />
			<output>
				<port id="0" precision="I64" names="idx">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="GatherElements_333" type="GatherElements" version="opset6">
			<data axis="1" />
			<input>
				<port id="0" precision="FP32">
					<dim>10</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="Result_334">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="Result_334" type="Result" version="opset1" output_names="Result_334">
			<input>
				<port id="0" precision="FP32">
					<dim>10</dim>
					<dim>4</dim>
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
