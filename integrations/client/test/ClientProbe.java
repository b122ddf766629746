import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.orcsmith.client.Filter;
import org.orcsmith.client.OrcsmithException;
import org.orcsmith.client.Server;
import org.orcsmith.client.Split;
import org.orcsmith.client.SplitsRequest;
import org.orcsmith.client.Table;
import org.orcsmith.client.Widening;

/** Prints a line for each argument, which a Go test checks. */
final class ClientProbe {
  private ClientProbe() {}

  public static void main(String[] args) {
    for (String argument : Arrays.asList(args).subList(1, args.length)) {
      System.out.println(args[0].equals("widen") ? widen(argument) : rowsOfOneKey(argument, Integer.parseInt(args[0])));
    }
  }

  private static long widen(String floatBits) {
    return Double.doubleToLongBits(Widening.floatToDouble(Float.intBitsToFloat(Integer.parseInt(floatBits))));
  }

  private static String rowsOfOneKey(String url, int repeats) {
    try {
      Server server = new Server(url, "sesame", "the.token");
      Table table = server.describe("CALLS", null).orElseThrow();
      Filter filter = Filter.in("id", Collections.nCopies(repeats, 7));
      SplitsRequest request = new SplitsRequest(filter, List.of("id"), null, null, null);
      List<Split> splits = Split.fromJson(Split.toJson(server.splits(table, request)));
      return splits.stream().mapToLong(Split::rows).sum() + " rows";
    } catch (OrcsmithException e) {
      return e.getMessage();
    }
  }
}
