package org.orcsmith.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/** A running {@code orcsmith serve}. It is safe for concurrent use, and fails with {@link OrcsmithException}. */
public final class Server {
  private static final Pattern ADDRESS = Pattern.compile("https?://[^/@?#\\s]+(/[^?#\\s]*)?");
  private static final Pattern TOKEN = Pattern.compile("[^\\p{Cntrl}]*");
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
  // The server ends a slow request sooner, and says why.
  private static final Duration READ_TIMEOUT = Duration.ofMinutes(10);
  private static final Duration BUSY_PAUSE = Duration.ofSeconds(1);
  private static final int BUSY_TRIES = 10;
  private static final int LONG_BODY = 256 << 10;
  private static final int TOO_MANY_REQUESTS = 429;

  private final String url;
  private final String token;
  private final String tokenSetting;

  /**
   * Sends nothing yet.
   *
   * @param token null to use ORCSMITH_TOKEN, if that is set
   * @param tokenSetting the engine's name for the token, which messages give
   */
  public Server(String url, String token, String tokenSetting) {
    if (url == null || !ADDRESS.matcher(url.strip()).matches()) {
      throw new IllegalArgumentException("the orcsmith server's address must be like http://localhost:8480");
    }
    this.url = url.strip().replaceAll("/+$", "");
    this.token = (token != null ? token : System.getenv().getOrDefault("ORCSMITH_TOKEN", "")).strip();
    this.tokenSetting = tokenSetting;
    if (!TOKEN.matcher(this.token).matches()) {
      throw new IllegalArgumentException(tokenSetting + " must be one line");
    }
  }

  private record Tables(List<Table> tables) {}

  /** Returns every table, at the newest snapshot that the server has seen. */
  public List<Table> tables() {
    return call("/v1/tables", null, Tables.class).tables;
  }

  /**
   * Describes a table, or returns nothing if there is none of that name in any letter case.
   *
   * @param asOf null for the newest snapshot, or a snapshot's number, or an instant in ISO 8601
   */
  public Optional<Table> describe(String name, String asOf) {
    String query = "?as_of=" + encode(asOf == null ? "latest" : asOf);
    try {
      return Optional.of(call(pathOf(name) + query, null, Table.class));
    } catch (OrcsmithException e) {
      if (e.status() != HttpURLConnection.HTTP_NOT_FOUND) {
        throw e;
      }
    }
    tables(); // This fails if the address is wrong, and not the name.
    return Optional.empty();
  }

  /** Returns one page of splits of the table's snapshot. page is null, or the last page's nextPage. */
  public SplitsPage splits(Table table, SplitsRequest request, String page) {
    ObjectNode body = Json.MAPPER.valueToTree(request);
    return ask(table, body.put("excerpts", true).put("page", page));
  }

  /** Returns the splits of all pages. */
  public List<Split> splits(Table table, SplitsRequest request) {
    List<Split> splits = new ArrayList<>();
    String next = null;
    do {
      SplitsPage page = splits(table, request, next);
      splits.addAll(page.splits());
      next = page.nextPage();
    } while (next != null);
    return splits;
  }

  /** Returns the size of the stripes that may match, without listing them. */
  public SplitsPage.Estimate estimate(Table table, SplitsRequest request) {
    ObjectNode body = Json.MAPPER.valueToTree(request);
    return ask(table, body.put("estimate_only", true)).estimate();
  }

  private SplitsPage ask(Table table, ObjectNode body) {
    body.put("snapshot", table.snapshot()).put("snapshot_id", table.snapshotId());
    SplitsPage page;
    try {
      page = call(pathOf(table.name()) + "/splits", body, SplitsPage.class);
    } catch (OrcsmithException e) {
      // A server that refuses a long body may close the connection before all of it is sent.
      boolean tooLarge =
          e.status() == HttpURLConnection.HTTP_ENTITY_TOO_LARGE || e.status() == 0 && body.toString().length() > LONG_BODY;
      if (!tooLarge || body.remove("filter") == null) {
        throw e;
      }
      // The engine tests every row, so a filter that is too large to send only costs time.
      body.remove("limit");
      return ask(table, body);
    }
    List<String> lacking = page.requires().stream().filter(name -> !name.equals(LiveRows.REQUIREMENT)).toList();
    if (!lacking.isEmpty()) {
      throw new OrcsmithException(
          0, "table " + table.name() + " needs a newer orcsmith connector: this one lacks " + lacking, null);
    }
    return page;
  }

  private <T> T call(String path, ObjectNode body, Class<T> replyType) {
    for (int attempt = 1; ; attempt++) {
      try {
        return exchange(path, body, replyType);
      } catch (JsonProcessingException e) {
        throw failure(0, "sent a reply that is cut short or not orcsmith's: check its address and its log", e);
      } catch (IOException e) {
        throw failure(0, "cannot be reached (" + e + "): check the address, and that `orcsmith serve` is running", e);
      } catch (OrcsmithException e) {
        if (e.status() != TOO_MANY_REQUESTS || attempt == BUSY_TRIES || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        LockSupport.parkNanos(BUSY_PAUSE.toNanos());
      }
    }
  }

  private <T> T exchange(String path, ObjectNode body, Class<T> replyType) throws IOException {
    HttpURLConnection connection = (HttpURLConnection) URI.create(url + path).toURL().openConnection();
    connection.setConnectTimeout((int) CONNECT_TIMEOUT.toMillis());
    connection.setReadTimeout((int) READ_TIMEOUT.toMillis());
    connection.setInstanceFollowRedirects(false);
    if (!token.isEmpty()) {
      connection.setRequestProperty("Authorization", "Bearer " + token);
    }
    if (body != null) {
      connection.setDoOutput(true);
      connection.setRequestProperty("Content-Type", "application/json");
      try (OutputStream out = connection.getOutputStream()) {
        out.write(Json.MAPPER.writeValueAsBytes(body));
      }
    }
    int status = connection.getResponseCode();
    if (status != HttpURLConnection.HTTP_OK) {
      throw failure(status, reasonOf(connection, status), null);
    }
    try (InputStream in = connection.getInputStream()) {
      return Json.MAPPER.readValue(in.readAllBytes(), replyType);
    }
  }

  private String reasonOf(HttpURLConnection connection, int status) throws IOException {
    if (status == HttpURLConnection.HTTP_UNAUTHORIZED) {
      return (token.isEmpty() ? "needs a token" : "refused the token") + ": set " + tokenSetting + " to the server's";
    }
    String strange = "answered " + status + ", and not as orcsmith does: check http or https, and leave out a path such as /iceberg";
    try (InputStream in = connection.getErrorStream()) {
      String reason = in == null ? "" : Json.MAPPER.readTree(in).path("error").asText();
      return reason.isEmpty() ? strange : "answered " + status + ": " + reason;
    } catch (JsonProcessingException e) {
      return strange;
    }
  }

  private OrcsmithException failure(int status, String reason, Throwable cause) {
    return new OrcsmithException(status, "the orcsmith server at " + url + " " + reason, cause);
  }

  private static String pathOf(String table) {
    return "/v1/tables/" + encode(table);
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace(".", "%2E");
  }
}
