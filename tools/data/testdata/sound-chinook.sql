-- Right queries on Chinook, one on each line, that run on SQLite and on DuckDB.
SELECT c.Country, sum(i.Total) FROM Customer c JOIN Invoice i ON i.CustomerId = c.CustomerId GROUP BY 1
SELECT g.Name, sum(l.UnitPrice * l.Quantity) FROM Genre g JOIN Track t USING (GenreId) JOIN InvoiceLine l USING (TrackId) GROUP BY g.Name
SELECT ar.Name, count(t.TrackId) AS tracks FROM Artist ar JOIN Album al USING (ArtistId) JOIN Track t USING (AlbumId) GROUP BY 1
SELECT ar.Name, count(DISTINCT al.AlbumId), count(*) FROM Artist ar JOIN Album al USING (ArtistId) JOIN Track t USING (AlbumId) GROUP BY 1
SELECT p.PlaylistId, sum(t.Milliseconds) / 60000.0 FROM Playlist p JOIN PlaylistTrack pt USING (PlaylistId) JOIN Track t USING (TrackId) GROUP BY 1
SELECT e.LastName, avg(i.Total) FROM Employee e JOIN Customer c ON c.SupportRepId = e.EmployeeId JOIN Invoice i USING (CustomerId) GROUP BY 1
SELECT m.LastName, count(e.EmployeeId) FROM Employee m LEFT JOIN Employee e ON e.ReportsTo = m.EmployeeId GROUP BY 1
SELECT g.Name, count(t.TrackId) AS tracks_sold FROM Genre g JOIN Track t USING (GenreId) JOIN InvoiceLine l USING (TrackId) GROUP BY 1
SELECT sum(t.UnitPrice) FROM InvoiceLine l JOIN Track t USING (TrackId)
SELECT i.BillingCountry, avg(t.Milliseconds) FROM Invoice i JOIN InvoiceLine l USING (InvoiceId) JOIN Track t USING (TrackId) GROUP BY 1
SELECT i.InvoiceId, max(i.Total), sum(l.UnitPrice) FROM Invoice i JOIN InvoiceLine l USING (InvoiceId) GROUP BY 1
SELECT i.InvoiceId, avg(i.Total) - sum(l.UnitPrice) FROM Invoice i JOIN InvoiceLine l USING (InvoiceId) GROUP BY 1
WITH n AS (SELECT InvoiceId, count(*) AS n FROM InvoiceLine GROUP BY 1) SELECT sum(i.Total), sum(n.n) FROM Invoice i JOIN n USING (InvoiceId)
SELECT sum(i.Total) FROM Invoice i JOIN (SELECT DISTINCT InvoiceId FROM InvoiceLine WHERE UnitPrice > 1) v USING (InvoiceId)
SELECT sum(Total) FROM Invoice i WHERE EXISTS (SELECT 1 FROM InvoiceLine l WHERE l.InvoiceId = i.InvoiceId AND l.UnitPrice > 1)
SELECT BillingCountry, sum(Total) / avg(a.everything) FROM Invoice, (SELECT sum(Total) AS everything FROM Invoice) a GROUP BY 1
SELECT a.InvoiceId, sum(b.Total) FROM Invoice a JOIN Invoice b ON b.CustomerId = a.CustomerId AND b.InvoiceId <= a.InvoiceId GROUP BY 1
SELECT c.CustomerId, count(c.CustomerId) FROM Customer c JOIN Invoice i USING (CustomerId) GROUP BY 1
SELECT sum(CASE WHEN c.Country = 'USA' THEN 1 ELSE 0 END) * 1.0 / count(*) FROM Customer c JOIN Invoice i USING (CustomerId)
SELECT sum(CASE WHEN c.Country = 'Canada' THEN i.Total ELSE 0 END) FROM Customer c JOIN Invoice i USING (CustomerId)
SELECT count(t.TrackId) FROM Track t LEFT JOIN InvoiceLine l USING (TrackId) WHERE l.InvoiceLineId IS NULL
SELECT count(*) FROM Track t JOIN Album a USING (AlbumId) WHERE TrackId NOT IN (SELECT TrackId FROM InvoiceLine)
SELECT m.Name, sum(l.Quantity) FROM MediaType m, Track t, InvoiceLine l WHERE m.MediaTypeId = t.MediaTypeId AND l.TrackId = t.TrackId GROUP BY 1
SELECT sum(i.Total) FROM Invoice i JOIN Customer c USING (CustomerId) WHERE i.InvoiceDate >= '2023-01-01' AND i.InvoiceDate < '2024-01-01'
WITH s AS (SELECT c.Country, i.Total FROM Customer c JOIN Invoice i USING (CustomerId)) SELECT Country, sum(Total) FROM s GROUP BY 1
SELECT pt.PlaylistId, sum(l.UnitPrice * l.Quantity) FROM PlaylistTrack pt JOIN InvoiceLine l USING (TrackId) GROUP BY 1
SELECT t.Milliseconds / 60000 AS minutes, sum(l.Quantity) FROM Track t JOIN InvoiceLine l USING (TrackId) GROUP BY 1
SELECT sum(Total) FROM (SELECT i.Total, row_number() OVER (PARTITION BY InvoiceId) AS place FROM Invoice i JOIN InvoiceLine l USING (InvoiceId)) x WHERE place = 1
