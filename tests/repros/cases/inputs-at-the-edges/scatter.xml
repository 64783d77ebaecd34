<?xml version="1.0"?>
<net name="Model42" version="11">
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
			<data shape="8" element_type="i64" />
			<output>
				<port id="0" precision="I64" names="idx">
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="u" type="Parameter" version="opset1">
			<data shape="8,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="u">
					<dim>8</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="Constant_302" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="4" name="ScatterUpdate_303" type="ScatterUpdate" version="opset3">
			<input>
				<port id="0" precision="FP32">
					<dim>10</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>8</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>8</dim>
					<dim>4</dim>
				</port>
				<port id="3" precision="I64" />
			</input>
			<output>
				<port id="4" precision="FP32" names="Result_304">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="Result_304" type="Result" version="opset1" output_names="Result_304">
			<input>
				<port id="0" precision="FP32">
					<dim>10</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="4" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="4" to-port="1" />
		<edge from-layer="2" from-port="0" to-layer="4" to-port="2" />
		<edge from-layer="3" from-port="0" to-layer="4" to-port="3" />
		<edge from-layer="4" from-port="4" to-layer="5" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
