section Section1;
[DataDestinations = {[Definition = [Kind = "Reference", QueryName = "rates_to"]]}]
shared rates = let
  Source = Json.Document(Web.Contents("https://rates.example/latest"))
in
  Source;
shared rates_to = let
  Store = Fabric.Warehouse(){[warehouseId = "00000002-1111-4222-8333-444444444444"]}[Data],
  Table = Store{[Schema = "dbo", Item = "rates"]}[Data]
in
  Table;
