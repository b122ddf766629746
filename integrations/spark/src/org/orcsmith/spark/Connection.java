package org.orcsmith.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.orcsmith.client.Server;

/** The server that a catalog's settings, or a source's options, name. Only the driver talks to it. */
record Connection(String url, Server server) {
  /** Reads the settings. Messages put the prefix before a setting's name. */
  static Connection of(CaseInsensitiveStringMap options, String prefix) {
    String url = options.get("server");
    if (url == null) {
      throw new IllegalArgumentException(
          "set " + prefix + "server to the address of `orcsmith serve`, such as http://localhost:8480");
    }
    String token = options.get("token");
    String file = options.get("token-file");
    if (file == null) {
      return new Connection(url, new Server(url, token, prefix + "token"));
    }
    if (token != null) {
      throw new IllegalArgumentException("set " + prefix + "token or " + prefix + "token-file, not both");
    }
    try {
      return new Connection(url, new Server(url, Files.readString(Path.of(file)), "the text in " + file));
    } catch (IOException e) {
      throw new UncheckedIOException("the driver cannot read " + prefix + "token-file: " + e, e);
    }
  }

  /** Pins a table's snapshot: the one that asOf names or, if that is null, the newest. */
  Optional<ServedTable> load(String name, String asOf) {
    return server.describe(name, asOf).map(table -> new ServedTable(this, table, SQLConf.get().timestampType()));
  }
}
