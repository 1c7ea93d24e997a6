<!-- The Nextflow that the tests run. releases.py fetches it. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>epiloom</groupId>
  <artifactId>nextflow</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencyManagement>
    <dependencies>
      <!-- The Groovy that this release names cannot read Java 25's classes. -->
      <dependency>
        <groupId>org.apache.groovy</groupId>
        <artifactId>groovy-bom</artifactId>
        <version>4.0.32</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>25.04.4</version>
      <exclusions>
        <!-- Not published, and the core never calls it. -->
        <exclusion>
          <groupId>io.seqera</groupId>
          <artifactId>lib-trace</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The strict parser, which was not published for that patch release. -->
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nf-lang</artifactId>
      <version>25.04.0</version>
    </dependency>
    <!-- Amazon's own s3:// paths. Nextflow's plugin for them is not published to Maven. -->
    <dependency>
      <groupId>software.amazon.nio.s3</groupId>
      <artifactId>aws-java-nio-spi-for-s3</artifactId>
      <version>2.3.0</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <version>3.7.0</version>
        <executions>
          <execution>
            <goals>
              <goal>enforce</goal>
            </goals>
            <configuration>
              <rules>
                <requireJavaVersion>
                  <version>25</version>
                </requireJavaVersion>
                <requireMavenVersion>
                  <version>3.10</version>
                </requireMavenVersion>
              </rules>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
