<!-- Keep in step with the constants in config.go. -->
<clickhouse>
	<profiles>
		<default/>
		<readonly>
			<readonly>1</readonly>
		</readonly>
	</profiles>
	<users>
		<default>
			<password></password>
			<profile>default</profile>
			<grants>
				<query>GRANT ALL ON *.* WITH GRANT OPTION</query>
			</grants>
		</default>
		<secret>
			<password>p@ss:w/ord?#</password>
			<profile>default</profile>
			<grants>
				<query>GRANT ALL ON *.*</query>
			</grants>
		</secret>
		<reader>
			<password></password>
			<profile>readonly</profile>
			<grants>
				<query>GRANT SELECT, SHOW, CREATE TEMPORARY TABLE ON *.*</query>
			</grants>
		</reader>
		<plain>
			<password></password>
			<profile>default</profile>
			<grants>
				<query>GRANT SELECT, SHOW, INSERT, CREATE, ALTER, DROP, TRUNCATE, OPTIMIZE ON *.*</query>
				<query>GRANT TABLE ENGINE ON *</query>
				<query>REVOKE ALL ON system.*</query>
			</grants>
		</plain>
		<plainreader>
			<password></password>
			<profile>readonly</profile>
			<grants>
				<query>GRANT SELECT, SHOW, CREATE TEMPORARY TABLE ON *.*</query>
				<query>REVOKE ALL ON system.*</query>
			</grants>
		</plainreader>
		<writer>
			<password></password>
			<profile>default</profile>
			<grants>
				<query>GRANT INSERT ON *.*</query>
			</grants>
		</writer>
	</users>
</clickhouse>
