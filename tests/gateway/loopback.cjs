// Loaded before server-everything, which would listen on every interface. Prints the free port that it takes.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    console.log(this.address().port);
    console.log = () => {};
  });
};
